# The files that Python cannot write. Run in this folder: Rscript make.R
library(haven)
library(bit64)

visits <- tibble::tibble(
  pay = c(1.234, NA, 2500, 7),
  age = c(41L, 7L, NA, 29L),
  town = c("Köln", NA, "año", "Köln"),
  seen = as.Date(c("2024-02-01", NA, "1959-12-31", "2024-01-02")),
  stamp = as.POSIXct(c("2024-02-01 13:45:10", NA, "1999-12-31 00:00:00", "2024-01-02 06:00:00"), tz = "UTC"),
  wait = hms::hms(hours = c(1.5, NA, 30, 0))
)
suppressWarnings(write_sas(visits, "visits.sas7bdat"))
writeBin(memCompress(readBin("visits.sas7bdat", "raw", 1e6), "xz"), "visits.sas7bdat.xz")
unlink("visits.sas7bdat")

visits$arm <- factor(c("drug", "placebo", NA, "drug"))
visits$cured <- c(TRUE, NA, FALSE, TRUE)
visits$home <- as.integer64(c("1152921504606846976", "1152921504606846977", NA, "-5"))
visits$site <- labelled(c(1, 2, 3, 8), c(Central = 1, Central = 2, Harbour = 3, Refused = 8))
visits$mood <- labelled_spss(c(4, -9, 97, 2), c(Low = 1), na_values = -9, na_range = c(90, 99))
visits$scaled <- scale(c(-1, 1, 0, NA))
visits$tags <- list(1, 2:3, NULL, "a")
saveRDS(visits, "visits.rds")
