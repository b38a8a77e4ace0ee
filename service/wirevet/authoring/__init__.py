"""Help with writing contracts: inferring one, and testing it by its examples."""
