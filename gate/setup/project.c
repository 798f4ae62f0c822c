#include "gate/setup/project.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>

#include "util/file.h"
#include "util/input.h"
#include "util/json.h"
#include "util/patterns.h"
#include "util/process.h"
#include "util/text.h"

enum { MANIFEST_LIMIT = 4 << 20 };

/* Names from a project's files go into commands, so they hold nothing that sh would act on. */
#define NAME "([A-Za-z0-9_][A-Za-z0-9_./+-]*)"
#define BLANKS "[[:space:]]*"

#define GO_BENCHMARKS " -test.run=NONE -test.bench=. -test.benchtime="

#define project_printf(project, ...) arena_printf(&(project)->arena, __VA_ARGS__)

static bool has(const struct project *project, const char *name)
{
    AUTO_FREE char *path = path_join(project->folder, name);

    return file_exists(path);
}

/* "" if the file cannot be read: a guess needs no error. */
static const char *read_text(struct project *project, const char *name)
{
    AUTO_FREE char *path = path_join(project->folder, name);
    AUTO_BUFFER text = {0};
    struct error ignored;

    if (input_read_file(path, MANIFEST_LIMIT, &text, &ignored) < 0)
        return "";
    return arena_strdup(&project->arena, buffer_text(&text));
}

/* What the pattern's first group matches at its first match, or NULL. */
static const char *find(struct project *project, const char *text, const char *pattern)
{
    regmatch_t groups[2];
    regex_t compiled;

    if (!text || regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE) != 0)
        return NULL;

    bool is_found = regexec(&compiled, text, ARRAY_LEN(groups), groups, 0) == 0;

    regfree(&compiled);
    if (!is_found)
        return NULL;
    return arena_strndup(&project->arena, text + groups[1].rm_so,
                         (size_t)(groups[1].rm_eo - groups[1].rm_so));
}

static const char *first_present(const struct project *project, const char *const *names)
{
    while (*names && !has(project, *names))
        names++;
    return *names;
}

/* Whether a file with one of these endings has a match. Tests and examples do not count. */
static bool sources_match(const struct project *project, const char *const *globs,
                          const char *pattern)
{
    static const char *const left_out[] = {":!*test*", ":!*example*", ":!*vendor/*",
                                           ":(exclude)_*"};
    AUTO_STRLIST argv = {0};
    struct error ignored;

    for (const char *const *word =
             (const char *const[]){"git", "grep", "--untracked", "-qIE", "-e", pattern, "--", NULL};
         *word; word++)
        strlist_add(&argv, *word);
    for (; *globs; globs++)
        strlist_add(&argv, *globs);
    for (size_t i = 0; i < ARRAY_LEN(left_out); i++)
        strlist_add(&argv, left_out[i]);

    struct process_spec spec = {.argv = (const char *const *)argv.items, .folder = project->folder};

    return process_run(&spec, 0, NULL, &ignored) == 0;
}

/* Code that has functions, and nothing that opens a port, is a tool or a library. */
static bool is_without_server(const struct project *project)
{
    static const char *const globs[] = {"*.c",   "*.cc", "*.cpp", "*.cxx", "*.h",
                                        "*.hpp", "*.go", "*.rs",  NULL};

    return sources_match(project, globs, "[a-z] ?\\(") &&
           !sources_match(project, globs,
                          "[lL]isten[A-Za-z_]* ?\\(|Listener|[sS]erve ?\\(|Server(::|\\{|\\()|"
                          "evhttp_|MHD_start|acceptor|drogon|crow::|rocket::|warp::|"
                          "gin-gonic|labstack/echo|\"PORT\"");
}

/* How a tool is to be called cannot be guessed. `arguments` are those of a service. */
static void guess_native_run(struct project *project, const char *program, const char *arguments)
{
    project->program = program;
    project->is_command = is_without_server(project);
    if (program && !project->is_command)
        project->run = project_printf(project, "%s%s", program, arguments);
}

static void guess_rust(struct project *project)
{
    const char *manifest = read_text(project, "Cargo.toml");
    const char *binary = strstr(manifest, "[[bin]]");
    const char *name = find(project, binary ? binary : strstr(manifest, "[package]"),
                            "^name" BLANKS "=" BLANKS "[\"']" NAME);

    project->build = "CARGO_PROFILE_RELEASE_DEBUG=true CARGO_PROFILE_RELEASE_STRIP=none "
                     "cargo build --release";
    if (!binary && has(project, "src/lib.rs") && !has(project, "src/main.rs"))
        name = NULL;
    guess_native_run(project, name ? project_printf(project, "target/release/%s", name) : NULL, "");
}

/* The top if it is a program, or else the first folder in cmd/. NULL for a library. */
static const char *find_go_package(struct project *project)
{
    AUTO_FREE char *commands = path_join(project->folder, "cmd");
    AUTO_STRLIST entries = {0};
    struct error ignored;

    if (has(project, "main.go") ||
        sources_match(project, (const char *const[]){":(glob)*.go", NULL}, "^package main"))
        return ".";
    if (folder_list(commands, &entries, &ignored) < 0)
        return NULL;
    for (size_t i = 0; i < entries.count; i++)
        if (folder_exists(entries.items[i]) &&
            find(project, path_name(entries.items[i]), "^" NAME "$"))
            return project_printf(project, "./cmd/%s", path_name(entries.items[i]));
    return "./cmd";
}

static bool has_benchmarks(const struct project *project)
{
    static const char *const argv[] = {
        "git", "grep", "--untracked", "-q", "^func Benchmark", "--", ":(glob)*_test.go", NULL};
    struct process_spec spec = {.argv = argv, .folder = project->folder};
    struct error ignored;

    return process_run(&spec, 0, NULL, &ignored) == 0;
}

static void guess_go(struct project *project)
{
    const char *package = find_go_package(project);
    const char *program = project_printf(project, "bin/%s", project->name);

    if (package) {
        project->build = project_printf(project, "go build -o %s %s", program, package);
        guess_native_run(project, program, "");
        return;
    }
    /* A fixed count, since Go would otherwise give a slower build less work. */
    project->is_command = true;
    project->build = project_printf(project, "go test -c -o %s.test .", program);
    project->run = project_printf(project, "%s.test%s", program,
                                  has_benchmarks(project) ? GO_BENCHMARKS "1x" : "");
}

bool project_raise_work(struct project *project)
{
    if (!find(project, project->run, "(" GO_BENCHMARKS "10{0,6}x)$"))
        return false;
    project->run = project_printf(project, "%.*s0x", (int)strlen(project->run) - 1, project->run);
    return true;
}

static void guess_nginx(struct project *project)
{
    project->build =
        "{ test -f objs/Makefile || auto/configure --with-cc-opt='-O2 -g'; } && make -j $(nproc)";
    project->run =
        "cp -R conf docs/html $STATE_DIR && mkdir $STATE_DIR/logs && "
        "sed -i \"s/listen  *80;/listen 127.0.0.1:$PORT;/\" $STATE_DIR/conf/nginx.conf && "
        "objs/nginx -p $STATE_DIR -c conf/nginx.conf -g 'daemon off; master_process off;'";
}

static void guess_ruby(struct project *project)
{
    project->build = "bundle install";
    project->is_command = !has(project, "config.ru");
    if (!project->is_command)
        project->run =
            find(project, read_text(project, "Gemfile"), "^" BLANKS "gem[ (]*[\"'](puma)[\"']")
                ? "bundle exec puma -b tcp://127.0.0.1:$PORT"
                : "bundle exec rackup -o 127.0.0.1 -p $PORT";
}

static void guess_php(struct project *project)
{
    project->build = has(project, "composer.json") ? "composer install --no-interaction" : NULL;
    project->run = has(project, "public/index.php") ? "php -S 127.0.0.1:$PORT -t public"
                                                    : "php -S 127.0.0.1:$PORT";
}

static void guess_node(struct project *project)
{
    static const char *const entry_files[] = {"server.js", "index.js", "app.js", NULL};
    static const struct {
        const char *lock_file;
        const char *install;
    } installers[] = {
        {"pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
        {"yarn.lock", "yarn install --frozen-lockfile"},
        {"package-lock.json", "npm ci"},
    };
    json_auto_t *package = json_loads(read_text(project, "package.json"), 0, NULL);
    const json_t *scripts = json_object_get(package, "scripts");
    const char *start = json_get_text(scripts, "start");
    const char *entry = find(project, json_get_text(package, "main"), "^([A-Za-z0-9_./-]+)$");
    AUTO_STRLIST steps = {0};

    for (size_t i = 0; i < ARRAY_LEN(installers) && !steps.count; i++)
        if (has(project, installers[i].lock_file))
            strlist_add(&steps, installers[i].install);
    if (!steps.count && (json_object_size(json_object_get(package, "dependencies")) ||
                         json_object_size(json_object_get(package, "devDependencies"))))
        strlist_add(&steps, "npm install");
    if (json_get_text(scripts, "build"))
        strlist_add(&steps, "npm run build");

    AUTO_FREE char *build = strlist_join(&steps, " && ");

    project->build = steps.count ? arena_strdup(&project->arena, build) : NULL;
    if (!entry)
        entry = first_present(project, entry_files);
    /* Without npm in between, each start is quicker and has one process to sample. */
    if (start)
        project->run =
            text_starts_with(start, "node ") ? arena_strdup(&project->arena, start) : "npm start";
    else if (entry)
        project->run = project_printf(project, "node %s", entry);
}

static bool needs_gunicorn(const struct project *project)
{
    static const char *const globs[] = {"*requirements*", "pyproject.toml", "Pipfile", "setup.py",
                                        NULL};

    return sources_match(project, globs, "^[^#]*[gG]unicorn");
}

#define GUNICORN "python3 -m gunicorn -b 127.0.0.1:$PORT "

static void guess_django(struct project *project)
{
    const char *package = find(project, read_text(project, "manage.py"),
                               "DJANGO_SETTINGS_MODULE[\"']," BLANKS "[\"']([A-Za-z0-9_]+)");

    project->run = package && needs_gunicorn(project)
                       ? project_printf(project, GUNICORN "%s.wsgi", package)
                       : "python3 manage.py runserver --noreload 127.0.0.1:$PORT";
}

static void guess_python(struct project *project)
{
    static const char *const entry_files[] = {"app.py", "main.py", "server.py", "wsgi.py", NULL};
    const char *entry = first_present(project, entry_files);

    if (!entry)
        return;

    const char *source = read_text(project, entry);
    const char *module = find(project, entry, "^([a-z]+)");
    const char *asgi = find(project, source, "^" NAME BLANKS "=" BLANKS "(FastAPI|Starlette)\\(");
    const char *flask = find(project, source, "^" NAME BLANKS "=" BLANKS "(flask\\.)?Flask\\(");

    if (asgi)
        project->run =
            project_printf(project, "python3 -m uvicorn %s:%s --port $PORT", module, asgi);
    else if (flask && needs_gunicorn(project))
        project->run = project_printf(project, GUNICORN "%s:%s", module, flask);
    else if (flask)
        project->run =
            project_printf(project, "python3 -m flask --app %s:%s run --port $PORT", module, flask);
    else
        project->run = project_printf(project, "python3 %s", entry);
}

static void guess_maven(struct project *project)
{
    project->build =
        has(project, "mvnw") ? "./mvnw -q -DskipTests package" : "mvn -q -DskipTests package";
    project->run = "java -Dserver.port=$PORT -jar target/*.jar";
}

static void guess_gradle(struct project *project)
{
    project->build = has(project, "gradlew") ? "./gradlew -q --no-daemon assemble"
                                             : "gradle -q --no-daemon assemble";
    /* Spring Boot leaves a second jar, which cannot be run. */
    project->run = "java -Dserver.port=$PORT -jar $(ls build/libs/*.jar | grep -v plain)";
}

static void guess_cmake(struct project *project)
{
    const char *lists = read_text(project, "CMakeLists.txt");
    const char *name = find(project, lists, "^" BLANKS "add_executable" BLANKS "\\(" BLANKS NAME);

    if (!name && strstr(lists, "add_executable(${PROJECT_NAME}"))
        name = find(project, lists, "^" BLANKS "project" BLANKS "\\(" BLANKS NAME);
    project->build = "cmake -S . -B build/profduel -DCMAKE_BUILD_TYPE=RelWithDebInfo && "
                     "cmake --build build/profduel -j $(nproc)";
    guess_native_run(project, name ? project_printf(project, "build/profduel/%s", name) : NULL,
                     " $PORT");
}

static void guess_meson(struct project *project)
{
    const char *name =
        find(project, read_text(project, "meson.build"), "executable" BLANKS "\\(" BLANKS "'" NAME);

    project->build = "{ test -f build/profduel/build.ninja || meson setup --buildtype "
                     "debugoptimized build/profduel; } && meson compile -C build/profduel";
    guess_native_run(project, name ? project_printf(project, "build/profduel/%s", name) : NULL,
                     " $PORT");
}

static void guess_autotools(struct project *project)
{
    const char *name =
        find(project, read_text(project, "Makefile.am"), "^s?bin_PROGRAMS" BLANKS "=" BLANKS NAME);

    project->build =
        "{ test -f Makefile || { autoreconf -i && ./configure; }; } && make -j $(nproc)";
    guess_native_run(project, name ? project_printf(project, "./%s", name) : NULL, " $PORT");
}

/* On the compiler, since CFLAGS on the command line would replace the Makefile's own. */
static const char *debug_argument(struct project *project, const char *rules, const char *variable,
                                  const char *usual)
{
    const char *own =
        find(project, rules, project_printf(project, "^%s[ \t]*[:?]?=[ \t]*([^\r\n]*)", variable));

    if (own && !find(project, own, "^([A-Za-z0-9_ =+./-]+)$"))
        return "";
    return project_printf(project, " %s='%s -g'", variable, own ? own : usual);
}

/* The program is the first target, or what `all` stands for, perhaps by way of a variable. */
static void guess_make(struct project *project)
{
    static const char *const names[] = {"GNUmakefile", "makefile", "Makefile", NULL};
    const char *rules = read_text(project, first_present(project, names));
    const char *target = find(project, rules, "^([A-Za-z0-9_$][^[:space:]:=]*)[ \t]*:([^=:]|$)");

    if (text_equal(target, "all"))
        target = find(project, rules, "^all[ \t]*:[ \t]*([^[:space:]]+)");

    const char *variable = find(project, target, "^\\$[({]([A-Za-z0-9_]+)[)}]$");

    if (variable)
        target = find(project, rules,
                      project_printf(project, "^%s[ \t]*[:?]?=[ \t]*([^[:space:]]+)", variable));
    project->build = project_printf(project, "make%s%s", debug_argument(project, rules, "CC", "cc"),
                                    debug_argument(project, rules, "CXX", "c++"));
    target = find(project, target, "^" NAME "$");
    if (target && find(project, rules,
                       project_printf(project, "^(\\.PHONY).*[: \t]%s([[:space:]]|$)", target)))
        target = NULL;
    guess_native_run(project, target ? project_printf(project, "./%s", target) : NULL, " $PORT");
}

/* Any project may have a Makefile, or a package.json or Python files for its tools. */
static const struct {
    const char *files[4];
    const char *kind;
    const char *image;
    void (*guess)(struct project *project);
} kinds[] = {
    {{"src/core/nginx.c"}, "nginx", "gcc", guess_nginx},
    {{"Cargo.toml"}, "Rust", "rust", guess_rust},
    {{"go.mod"}, "Go", "golang", guess_go},
    {{"pom.xml"}, "Java with Maven", "maven", guess_maven},
    {{"build.gradle", "build.gradle.kts"}, "Java with Gradle", "gradle", guess_gradle},
    {{"CMakeLists.txt"}, "C or C++ with CMake", "gcc", guess_cmake},
    {{"meson.build"}, "C or C++ with Meson", "gcc", guess_meson},
    {{"configure.ac"}, "C or C++ with Autotools", "gcc", guess_autotools},
    {{"manage.py"}, "Python", "python", guess_django},
    {{"config.ru"}, "Ruby", "ruby", guess_ruby},
    {{"public/index.php", "index.php"}, "PHP", "php", guess_php},
    {{"package.json"}, "Node", "node", guess_node},
    {{"app.py", "main.py", "server.py"}, "Python", "python", guess_python},
    {{"pyproject.toml", "requirements.txt", "setup.py"}, "Python", "python", guess_python},
    {{"Gemfile"}, "Ruby", "ruby", guess_ruby},
    {{"Makefile", "makefile", "GNUmakefile"}, "C or C++ with make", "gcc", guess_make},
    {{"server.js", "index.js", "app.js"}, "Node", "node", guess_node},
};

/* The folder's name, as far as it is fit for a git ref and a command. */
static const char *name_after_folder(struct project *project)
{
    char *name = arena_strdup(&project->arena, path_name(project->folder));

    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            *at = '-';
    name += strspn(name, "-");
    return *name ? name : "service";
}

void project_detect(struct project *project, const char *folder)
{
    AUTO_FREE char *capture = project_find_capture(folder);

    *project = (struct project){.folder = folder};
    project->name = name_after_folder(project);
    project->capture = arena_strdup(&project->arena, capture);
    for (size_t i = 0; i < ARRAY_LEN(kinds) && !project->kind; i++) {
        if (first_present(project, kinds[i].files)) {
            project->kind = kinds[i].kind;
            project->image = kinds[i].image;
            kinds[i].guess(project);
        }
    }

    /* A Procfile is no guess, and has the same convention of $PORT. */
    const char *web = find(project, read_text(project, "Procfile"), "^web:[ \t]*([^\r\n]+)");

    if (web) {
        project->run = web;
        project->is_command = false;
    }
}

void project_find_program(struct project *project)
{
    static const char *const others[] = {
        "*CMakeFiles/*", "*meson-private/*", "*test*",      "*.so",       "*.so.*",      "*.sh",
        "*.status",      "*libtool",         "*configure*", "*autom4te*", "build-aux/*", NULL};
    struct process_spec spec = {.argv = (const char *const[]){"git", "ls-files", "--others", NULL},
                                .folder = project->folder};
    AUTO_BUFFER listing = {0};
    const char *likeliest = NULL;
    off_t largest = 0;
    struct error ignored;

    if ((project->program && has(project, project->program)) ||
        process_run(&spec, 0, &listing, &ignored) < 0)
        return;
    for (char *rest = listing.data, *name; (name = strsep(&rest, "\n"));) {
        AUTO_FREE char *path = path_join(project->folder, name);
        struct stat status;

        if (patterns_match(others, name) || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
            !(status.st_mode & S_IXUSR) || !find(project, name, "^" NAME "$"))
            continue;
        /* A build's own helpers are small. Of a program and a link to it, the shorter name wins. */
        if (status.st_size > largest ||
            (likeliest && status.st_size == largest && strlen(name) < strlen(likeliest))) {
            likeliest = name;
            largest = status.st_size;
        }
    }
    project->program = likeliest ? project_printf(project, "./%s", likeliest) : NULL;
}

void project_release(struct project *project)
{
    arena_release(&project->arena);
}
