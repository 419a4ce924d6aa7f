"""What the agent wants: the BOID goal generator of Dastani and van der Torre."""
