"""What memory a node has, how its work shares it, and how it is given back."""
