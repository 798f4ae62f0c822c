#include "gate/setup/project.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "util/file.h"
#include "util/input.h"
#include "util/json.h"
#include "util/text.h"

enum { MANIFEST_LIMIT = 4 << 20 };

/* Names from a project's files go into commands, so they hold nothing that sh would act on. */
#define NAME "([A-Za-z0-9_][A-Za-z0-9_./+-]*)"
#define BLANKS "[[:space:]]*"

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

static void guess_rust(struct project *project)
{
    const char *manifest = read_text(project, "Cargo.toml");
    const char *binary = strstr(manifest, "[[bin]]");
    const char *name = find(project, binary ? binary : strstr(manifest, "[package]"),
                            "^name" BLANKS "=" BLANKS "[\"']" NAME);

    project->build = "CARGO_PROFILE_RELEASE_DEBUG=true CARGO_PROFILE_RELEASE_STRIP=none "
                     "cargo build --release";
    if (name)
        project->run = project_printf(project, "target/release/%s", name);
}

/* The top, unless it is a library: then the first folder in cmd/. */
static const char *find_go_package(struct project *project)
{
    AUTO_FREE char *commands = path_join(project->folder, "cmd");
    AUTO_STRLIST entries = {0};
    struct error ignored;

    if (has(project, "main.go") || folder_list(commands, &entries, &ignored) < 0)
        return ".";
    for (size_t i = 0; i < entries.count; i++)
        if (folder_exists(entries.items[i]) &&
            find(project, path_name(entries.items[i]), "^" NAME "$"))
            return project_printf(project, "./cmd/%s", path_name(entries.items[i]));
    return "./cmd";
}

static void guess_go(struct project *project)
{
    project->build =
        project_printf(project, "go build -o bin/%s %s", project->name, find_go_package(project));
    project->run = project_printf(project, "bin/%s", project->name);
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

static void guess_python(struct project *project)
{
    static const char *const entry_files[] = {"app.py", "main.py", "server.py", "wsgi.py", NULL};
    const char *entry = first_present(project, entry_files);

    if (has(project, "manage.py")) {
        project->run = "python3 manage.py runserver --noreload 127.0.0.1:$PORT";
        return;
    }
    if (!entry)
        return;

    const char *source = read_text(project, entry);
    const char *module = find(project, entry, "^([a-z]+)");
    const char *asgi = find(project, source, "^" NAME BLANKS "=" BLANKS "(FastAPI|Starlette)\\(");
    const char *flask = find(project, source, "^" NAME BLANKS "=" BLANKS "(flask\\.)?Flask\\(");

    if (asgi)
        project->run =
            project_printf(project, "python3 -m uvicorn %s:%s --port $PORT", module, asgi);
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
    if (name)
        project->run = project_printf(project, "build/profduel/%s $PORT", name);
}

static void guess_meson(struct project *project)
{
    const char *name =
        find(project, read_text(project, "meson.build"), "executable" BLANKS "\\(" BLANKS "'" NAME);

    project->build = "{ test -f build/profduel/build.ninja || meson setup --buildtype "
                     "debugoptimized build/profduel; } && meson compile -C build/profduel";
    if (name)
        project->run = project_printf(project, "build/profduel/%s $PORT", name);
}

static void guess_autotools(struct project *project)
{
    const char *name =
        find(project, read_text(project, "Makefile.am"), "^s?bin_PROGRAMS" BLANKS "=" BLANKS NAME);

    project->build =
        "{ test -f Makefile || { autoreconf -i && ./configure; }; } && make -j $(nproc)";
    if (name)
        project->run = project_printf(project, "./%s $PORT", name);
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
    project->build = "make";
    if (find(project, target, "^" NAME "$"))
        project->run = project_printf(project, "./%s $PORT", target);
}

/* Any project may have a Makefile, or a package.json or Python files for its tools. */
static const struct {
    const char *files[4];
    const char *kind;
    const char *image;
    void (*guess)(struct project *project);
} kinds[] = {
    {{"Cargo.toml"}, "Rust", "rust", guess_rust},
    {{"go.mod"}, "Go", "golang", guess_go},
    {{"pom.xml"}, "Java with Maven", "maven", guess_maven},
    {{"build.gradle", "build.gradle.kts"}, "Java with Gradle", "gradle", guess_gradle},
    {{"CMakeLists.txt"}, "C or C++ with CMake", "gcc", guess_cmake},
    {{"meson.build"}, "C or C++ with Meson", "gcc", guess_meson},
    {{"configure.ac"}, "C or C++ with Autotools", "gcc", guess_autotools},
    {{"manage.py"}, "Python", "python", guess_python},
    {{"package.json"}, "Node", "node", guess_node},
    {{"app.py", "main.py", "server.py"}, "Python", "python", guess_python},
    {{"pyproject.toml", "requirements.txt", "setup.py"}, "Python", "python", guess_python},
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

    if (web)
        project->run = web;
}

void project_release(struct project *project)
{
    arena_release(&project->arena);
}
