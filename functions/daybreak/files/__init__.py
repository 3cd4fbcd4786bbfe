"""Users files: reading them as people save them, importing and exporting."""
