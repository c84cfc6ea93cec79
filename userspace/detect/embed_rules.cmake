# cmake -DRULES=DIRECTORY -DOUTPUT=FILE -P embed_rules.cmake: writes the source of shipped_files().
file(GLOB names RELATIVE ${RULES} ${RULES}/*.yaml)
set(rows "")
foreach(name IN LISTS names)
  file(READ ${RULES}/${name} text)
  string(APPEND rows "    {\"rules/${name}\", R\"saker_rules(${text})saker_rules\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"detect/source/shipped_files.h\"
std::span<const saker::detect::ShippedFile> saker::detect::shipped_files() {
  static const ShippedFile kFiles[] = {\n${rows}  };
  return kFiles;
}\n")
