workspace(name = "kmirror")

load("//bazel:jni.bzl", "jni_repository")
load("//bazel:offline_rules.bzl", "kmirror_offline_rules")
load("//bazel:system_libraries.bzl", "kmirror_system_libraries")

kmirror_offline_rules()

kmirror_system_libraries()

jni_repository(name = "kmirror_jni")
