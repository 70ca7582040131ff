# The libraries that do tare's plumbing.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET jansson>=2.14 libjpeg libpng libexif zlib libdeflate)
pkg_check_modules(popt REQUIRED IMPORTED_TARGET popt)
find_library(csv_library csv REQUIRED) # it has no pkg-config file
target_link_libraries(PkgConfig::libraries INTERFACE ${csv_library})
list(APPEND libraries_LDFLAGS -lcsv)
target_link_libraries(tare PUBLIC PkgConfig::libraries)
