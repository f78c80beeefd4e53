---@type nephos.StepUsage
return {
  summary = "Learn clusters from stored slices. Running it again resumes it.",
  example = "nephos ceilo train slices.h5 -o out --clusters 16",
  arguments = {{name = "SLICES", help = "A FILE.h5 from `nephos ceilo slice`."}},
  output = {argname = "DIR", help = "The folder for the model and its log."},
  options = {"preset", "experiment", "clusters", "epochs", "batch", "seed", "device", "force", "quiet"},
  resumes = true,
  shares = true,
}
