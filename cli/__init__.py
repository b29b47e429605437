"""The command line: one short module a command. Heavy imports wait until one runs."""
