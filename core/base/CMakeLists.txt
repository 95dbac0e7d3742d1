find_package(Threads REQUIRED GLOBAL)

pcqa_core_library(base DEPENDS geometry LINKS Threads::Threads)
