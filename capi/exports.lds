KMIRROR_1 {
  global: kmirror_*;
  local: *;
};
