"""Child processes that bound the time and memory which a hostile document can cost."""
