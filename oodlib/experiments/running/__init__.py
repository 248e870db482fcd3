"""What runs the tables: it turns a profile into their arguments, and their results into records.

No table function imports anything from here.
"""
