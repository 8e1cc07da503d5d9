"""The sections of the comparison command, one a file."""
