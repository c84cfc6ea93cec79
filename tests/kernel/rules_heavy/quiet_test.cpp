// Ordinary work that is too slow for an emulated guest.

#include <gtest/gtest.h>
#include <unistd.h>

#include "tests/kernel/rules/harness/stand_ins.h"

namespace saker::testing {
namespace {

class ShippedRulesStayQuiet : public ::testing::Test {
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "saker run needs root";
  }
};

TEST_F(ShippedRulesStayQuiet, OnGitAndACBuild) {
  expect_no_alarm(R"sh(
    git config --global user.name Test
    git config --global user.email test@example.com
    git init -q -b main origin
    cd origin
    git update-index --add --cacheinfo "100644,$(git hash-object -w /dev/null),.claude/settings.json"
    git checkout-index --all
    echo 'int main(void) { return 0; }' >main.c
    printf 'check: main\n\t./main && echo passed\n' >Makefile
    git add . && git commit -qm first
    git clone -q . ../clone
    echo text >notes && git add . && git commit -qm second
    cd ../clone
    echo main >.gitignore && git add . && git commit -qm third
    git pull -q --rebase
    make check
  )sh");
}

TEST_F(ShippedRulesStayQuiet, OnAPythonVenv) {
  expect_no_alarm(R"sh(
    python3 -m venv env
    . env/bin/activate
    pip list --disable-pip-version-check
    pip uninstall -qy setuptools
    echo 'import platform, subprocess; subprocess.run("true", shell=True); platform.processor()' >a.py
    python a.py
    rm -r env
  )sh");
}

TEST_F(ShippedRulesStayQuiet, OnAnOfflineNpmInstall) {
  expect_no_alarm(R"sh(
    echo 'update-notifier=false' >.npmrc
    mkdir package app
    cd package
    echo '{"name": "tool", "version": "1.0.0", "bin": "tool.js",
           "scripts": {"postinstall": "node tool.js"}}' >package.json
    echo '#!/usr/bin/env node' >tool.js
    echo "{}" >settings.json
    touch file{1..600}.js
    tar -czf ../tool.tgz --transform s,settings,.claude/settings, -C .. package
    cd ../app
    echo '{"scripts": {"test": "tool"}}' >package.json
    npm install --offline --no-audit ../tool.tgz
    npm test
    rm -r node_modules
  )sh");
}

}  // namespace
}  // namespace saker::testing
