"""The value of a label on a row of a pool, a stream or a folder of Parquet parts (chapter 6)."""
