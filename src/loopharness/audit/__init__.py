"""The journal and git in, evidence and reports out."""
