cmake_minimum_required(VERSION 3.15)
project(app C)

add_subdirectory(lib)
add_executable(app main.c)
target_link_libraries(app steps)
