# Writes SOURCES to TABLE as the rows of a C++ array of {path, text}.
set(rows "")
foreach(source IN LISTS SOURCES)
  file(READ ${source} text)
  string(APPEND rows "{\"${source}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${TABLE} "${rows}")
