"""Files of any content: safe outputs, their locks, and arrays that stay on disk."""
