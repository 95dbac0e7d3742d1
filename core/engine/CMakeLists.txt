pcqa_core_library(engine DEPENDS base cloud error_map geometry integrity io metrics model search
  LINKS fmt::fmt)
