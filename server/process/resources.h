#pragma once

namespace pcqa::server {

// Keeps malloc from retaining freed memory outside the budget. Call it before any thread starts.
void configure_heap(int worker_threads);

// Raises the soft limit on open files to the hard one. Each connection takes a file, and gRPC stops
// accepting for good once it runs out.
void raise_file_descriptor_limit();

// Returns all free heap pages to the system.
void trim_heap();

}  // namespace pcqa::server
