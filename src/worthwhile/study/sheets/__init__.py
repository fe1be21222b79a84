"""Files that carry queries out to people, and answers back."""
