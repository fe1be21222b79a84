"""The value of annotating a sentence, and the baseline policies (chapter 9)."""
