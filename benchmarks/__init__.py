"""Speed and accuracy measurements, and the plain baselines that the tests also use."""
