#include "tests/unit/check.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/procfs.h"
#include "util/sockets.h"

static void a_stat_line_is_read_past_any_command_name(UNUSED void **state)
{
    int64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    struct procfs_stat stat;

    require(procfs_parse_stat(&stat, "9 (a) Z 1 (b) S 7 9 9 0 -1 4 0 0 0 0 1 2 30 40 20 0 5 0"));
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.parent, 7);
    assert_int_equal(stat.threads, 5);
    assert_int_equal(stat.system_ns, 2 * tick_ns);
    assert_int_equal(stat.reaped_user_ns, 30 * tick_ns);
    assert_int_equal(stat.reaped_system_ns, 40 * tick_ns);
    assert_false(procfs_parse_stat(&stat, "9 (cut"));
    assert_false(procfs_parse_stat(&stat, "9 (cut) "));
}

static void a_process_that_is_gone_gives_empty_answers(UNUSED void **state)
{
    AUTO_STRLIST found = {0};
    struct procfs_stat stat;

    assert_int_equal(procfs_parent(getpid()), getppid());
    assert_int_equal(procfs_parent(INT32_MAX), 0);
    assert_false(procfs_read_stat(&stat, INT32_MAX));
    assert_false(procfs_list_open_files(INT32_MAX, &found));
    sockets_list_ports(INT32_MAX, &found);
    assert_int_equal(found.count, 0);
}

static size_t count_on_port(uint16_t port, enum socket_choice choice)
{
    AUTO_SOCKET_LIST sockets = {0};
    size_t count = 0;

    socket_list_read(&sockets, getpid(), choice);
    for (size_t i = 0; i < sockets.count; i++)
        count += sockets.items[i].port == port;
    return count;
}

static void a_listener_is_told_from_its_connections(UNUSED void **state)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int server = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    AUTO_STRLIST ports = {0};

    require(server >= 0 && client >= 0);
    require(bind(server, (struct sockaddr *)&address, size) == 0 && listen(server, 1) == 0);
    require(getsockname(server, (struct sockaddr *)&address, &size) == 0);
    require(connect(client, (struct sockaddr *)&address, size) == 0);

    uint16_t port = ntohs(address.sin_port);

    sockets_list_ports(getpid(), &ports);
    require(ports.count == 1);
    assert_int_equal(strtol(ports.items[0], NULL, 10), port);
    assert_int_equal(count_on_port(port, SOCKETS_LISTENING), 1);
    assert_true(count_on_port(port, SOCKETS_ALL) > 1);
    close(client);
    close(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stat_line_is_read_past_any_command_name),
        cmocka_unit_test(a_process_that_is_gone_gives_empty_answers),
        cmocka_unit_test(a_listener_is_told_from_its_connections),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
