// A tiny server on a free port of ADDRESS, which it prints. It gives each client GREETING, or
// without one leaves them all waiting.
#include <arpa/inet.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char** argv) {
  struct sockaddr_in address = {.sin_family = AF_INET};
  socklen_t size = sizeof address;
  if (argc < 2 || inet_pton(AF_INET, argv[1], &address.sin_addr) != 1) {
    fputs("usage: server ADDRESS [GREETING]\n", stderr);
    return 2;
  }
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr*)&address, size) != 0 || listen(listener, 8) != 0 ||
      getsockname(listener, (struct sockaddr*)&address, &size) != 0) {
    perror("server");
    return 1;
  }
  printf("%d\n", ntohs(address.sin_port));
  fflush(stdout);
  if (argc < 3) pause();
  for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
    dprintf(client, "%s\n", argv[2]);
  }
  return 1;
}
