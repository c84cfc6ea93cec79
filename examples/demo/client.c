// Connects to ADDRESS and PORT, prints the server's greeting, and then sends its standard input.
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { kPatienceSeconds = 60 };

static void copy(int from, int to) {
  char text[256];
  const ssize_t size = read(from, text, sizeof text);
  if (size < 0 || write(to, text, size) != size) exit(1);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const struct sockaddr_in peer = {.sin_family = AF_INET,
                                   .sin_port = htons(strtol(argv[2], NULL, 10)),
                                   .sin_addr.s_addr = inet_addr(argv[1])};
  alarm(kPatienceSeconds);
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(connection, (const struct sockaddr*)&peer, sizeof peer) != 0) {
    perror("client");
    return 1;
  }
  copy(connection, STDOUT_FILENO);
  copy(STDIN_FILENO, connection);
  return 0;
}
