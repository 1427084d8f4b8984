"""From the sums of each group's rows to the data of its model, allowing for their scatter."""
