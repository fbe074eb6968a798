# Rscript mgcv.R POINTS OUTPUT TABLE...
# Fits each table, and writes its predictions at the points as one line of the output.
suppressMessages(library(mgcv))
paths <- commandArgs(trailingOnly = TRUE)
points <- read.csv(paths[1])
predictions <- sapply(paths[-(1:2)], function(path) {
  fit <- bam(
    y ~ s(a, k = 20) + s(b, k = 20) + s(c, k = 20) + s(d, k = 20),
    data = read.csv(path), select = TRUE
  )
  predict(fit, points)
})
write.table(t(predictions), paths[2], row.names = FALSE, col.names = FALSE)
