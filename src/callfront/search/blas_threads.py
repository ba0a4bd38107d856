from callfront.search.threads import matrix_threads as matrix_threads
