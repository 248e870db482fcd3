"""Readers of formats: from a file or a folder to a `listing.Listing` of its samples."""
