"""`--net leads`: features of each region of the trace, and of the rhythm."""
