"""A personalised web agent on LangGraph."""
