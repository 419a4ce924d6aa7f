"""What binds the agent: the normative BDI model of Tufiş and Ganascia."""
