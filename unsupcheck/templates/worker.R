# The worker loop: unsupcheck's JSON-lines protocol, version 1. It needs the package jsonlite.

# Call this for an input that the implementation does not support.
decline <- function(why = "not supported") stop(errorCondition(why, class = "declined"))

serve <- local({
  decode <- function(value) {
    if (!is.list(value)) return(value)
    if (is.null(value[["shape"]])) return(lapply(value, decode))
    data <- unlist(value$data)
    if (is.character(data)) data <- vapply(value$data, as.numeric, 0) # some are "NaN" or "Infinity"
    shape <- unlist(value$shape)
    # The protocol lists entries row by row, and R stores them column by column.
    if (length(shape) < 2) data else aperm(array(data, rev(shape)))
  }

  to_json <- function(value) jsonlite::toJSON(value, auto_unbox = TRUE, null = "null", digits = NA)

  encode <- function(value, scalar) {
    if (is.data.frame(value) || isS4(value)) value <- as.matrix(value)
    if (is.factor(value)) value <- as.integer(value)
    if (!is.numeric(value) && !is.logical(value)) {
      return(to_json(list(description = paste("an R object of class", class(value)[1]))))
    }
    # R has no scalars, so a vector of length one is a number only where a number is due.
    shape <- if (is.array(value)) dim(value) else length(value)
    if (scalar && length(value) == 1) shape <- NULL
    data <- as.numeric(if (is.array(value)) aperm(unclass(value)) else value)
    text <- sprintf("%.17g", data)
    text[is.na(data)] <- '"NaN"'
    text[is.infinite(data)] <- ifelse(data[is.infinite(data)] > 0, '"Infinity"', '"-Infinity"')
    dtype <- if (is.logical(value)) "bool" else if (is.integer(value)) "int64" else "float64"
    sprintf(
      '{"shape":[%s],"dtype":"%s","data":[%s]}',
      paste(sprintf("%d", shape), collapse = ","), dtype, paste(text, collapse = ",")
    )
  }

  encode_outputs <- function(result) {
    if (is.null(result)) return("{}")
    if (!is.list(result) || is.data.frame(result) || is.null(names(result))) return(encode(result, TRUE))
    result <- Filter(Negate(is.null), unclass(result))
    scalar <- names(result) %in% c("inertia", "log_likelihood", "n_iter", "converged")
    fields <- sprintf("%s:%s", encodeString(names(result), quote = '"'), unlist(Map(encode, result, scalar)))
    paste0("{", paste(fields, collapse = ","), "}")
  }

  answer <- function(f, request) {
    arguments <- lapply(request$arguments, decode)
    # Passing names rather than values keeps the data out of error messages.
    call <- as.call(c(f, sapply(names(arguments), as.name)))
    set.seed(request$seed)
    sink(stderr()) # stdout is for the protocol only
    on.exit(sink())
    tryCatch(
      {
        start <- unclass(Sys.time())
        result <- suppressWarnings(eval(call, arguments))
        seconds <- unclass(Sys.time()) - start
        outputs <- encode_outputs(result)
        sprintf('{"id":%d,"status":"ok","seconds":%.6f,"outputs":%s}', request$id, seconds, outputs)
      },
      error = function(error) {
        message <- conditionMessage(error)
        status <- if (inherits(error, "declined")) "declined" else "raised"
        if (startsWith(message, "cannot allocate")) status <- "exhausted"
        culprit <- conditionCall(error)
        where <- if (is.call(culprit) && !is.function(culprit[[1]])) paste("in", deparse(culprit)[1]) else ""
        to_json(list(id = request$id, status = status, message = message, where = where))
      }
    )
  }

  describe <- function(f) {
    parameters <- formals(f)[names(formals(f)) != "..."]
    required <- vapply(parameters, function(default) identical(default, quote(expr = )), TRUE)
    list(arguments = as.list(names(parameters)), required = as.list(names(parameters)[required]))
  }

  send <- function(line) {
    writeLines(line, useBytes = TRUE)
    flush(stdout())
  }

  function(functions, conventions = list(), versions = list()) {
    hello <- list(protocol = 1, functions = lapply(functions, describe))
    send(to_json(c(hello, Filter(length, list(conventions = conventions, versions = versions)))))
    input <- file("stdin", "r")
    while (length(line <- readLines(input, n = 1)) > 0) {
      request <- jsonlite::parse_json(line)
      send(answer(functions[[request[["function"]]]], request))
    }
  }
})
