cmake_minimum_required(VERSION 3.16)
project(host C CXX)

find_package(kmirror 1.0 REQUIRED COMPONENTS c testkit log_store_contract source_client_contract)
message(STATUS "Found kmirror ${kmirror_VERSION}")

add_executable(cxx_host cxx_host.cc)
target_link_libraries(cxx_host PRIVATE kmirror::kmirror)

add_executable(c_host c_host.c)
target_link_libraries(c_host PRIVATE kmirror::c pthread)

add_executable(cxx_test cxx_test.cc)
target_link_libraries(cxx_test PRIVATE gtest_main kmirror::metadata_log_contract kmirror::testkit)
