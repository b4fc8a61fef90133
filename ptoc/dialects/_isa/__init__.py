"""Private. The op tables, a file per chapter of the ISA manual."""
