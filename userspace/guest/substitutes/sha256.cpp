// The calls of sys/sha256.cpp, on OpenSSL's own SHA-256. The real ones would link every
// algorithm and provider, which is half of the size allowed.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <new>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
struct evp_md_ctx_st {
  SHA256_CTX state;
};

int OPENSSL_init_crypto(uint64_t /*options*/, const OPENSSL_INIT_SETTINGS* /*settings*/) {
  return 1;
}
const EVP_MD* EVP_sha256() { return nullptr; }
EVP_MD_CTX* EVP_MD_CTX_new() { return new (std::nothrow) evp_md_ctx_st; }
void EVP_MD_CTX_free(EVP_MD_CTX* context) { delete context; }

int EVP_DigestInit_ex2(EVP_MD_CTX* context, const EVP_MD* /*type*/, const OSSL_PARAM* /*options*/) {
  return SHA256_Init(&context->state);
}

int EVP_DigestUpdate(EVP_MD_CTX* context, const void* bytes, size_t count) {
  return SHA256_Update(&context->state, bytes, count);
}

int EVP_DigestFinal_ex(EVP_MD_CTX* context, unsigned char* digest, unsigned* size) {
  if (size != nullptr) *size = SHA256_DIGEST_LENGTH;
  return SHA256_Final(digest, &context->state);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
