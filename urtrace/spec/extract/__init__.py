"""Headers to facts, with libclang. Nothing that builds or reads a trace imports this."""
