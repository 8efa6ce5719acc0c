"""Reading and writing single files: atomically, tolerant of how people save them, and schema-checked."""
