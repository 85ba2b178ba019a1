KMIRROR_TESTKIT_1 {
  global:
    kmirror_cluster_*;
    kmirror_complete_consumed;
    kmirror_contract_*;
    kmirror_simulate;
    kmirror_stand_in_*;
  local: *;
};
