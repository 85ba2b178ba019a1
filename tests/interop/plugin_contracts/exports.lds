{
  global: JNI_OnLoad; Java_Contracts_runSuites;
  local: *;
};
