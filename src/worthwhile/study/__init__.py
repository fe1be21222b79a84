"""The public `Study`, its file, and the rules for what each event charges."""
