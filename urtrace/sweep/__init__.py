"""Fails each call site of a program in turn, and says how the program coped."""
