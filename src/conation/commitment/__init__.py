"""What the agent takes on, and in which way: the delegative BDI model of Myers and Yorke-Smith."""
