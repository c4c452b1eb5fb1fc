"""The rules of `urtrace check`. docs/findings.md describes each."""
