"""ARFF in and out, as Weka reads and writes it. liac-arff differs from that, and is slower."""

from .header import Header
from .reader import read_header, read_table
from .writer import is_as_written, write_table

__all__ = ["Header", "is_as_written", "read_header", "read_table", "write_table"]
