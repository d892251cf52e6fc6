"""Results as text, JUnit, Markdown and HTML."""
