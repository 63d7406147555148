# The options of `tool_policy` in the benchmarks: 200 rules in every form that it takes.
deny:
  - run: git push --force*
    reason: It would lose history.
  - run: git push --mirror
  - run: git reset --hard
    reason: It would lose history.
  - run: git clean -fd
  - run: git branch -D
    reason: It would lose history.
  - run: git filter-branch
  - run: git stash clear
    reason: It would lose history.
  - run: git commit --no-verify
  - run: git config --global
    reason: It would lose history.
  - run: git reflog expire
  - run: rm -rf /
    reason: Leave the machine as it is.
  - run: "rm -rf ~"
  - run: sudo rm
    reason: Leave the machine as it is.
  - run: chmod -R 777
  - run: chown -R root
    reason: Leave the machine as it is.
  - run: mkfs*
  - run: dd of=/dev/*
    reason: Leave the machine as it is.
  - run: shutdown
  - run: reboot
    reason: Leave the machine as it is.
  - run: crontab -r
  - run: systemctl stop
    reason: Leave the machine as it is.
  - run: iptables -F
  - run: terraform destroy
    reason: Production is changed by the pipeline only.
  - run: terraform apply -auto-approve
  - run: kubectl delete namespace
    reason: Production is changed by the pipeline only.
  - run: kubectl drain
  - run: helm uninstall
    reason: Production is changed by the pipeline only.
  - run: aws s3 rb
  - run: aws iam delete-*
    reason: Production is changed by the pipeline only.
  - run: aws ec2 terminate-instances
  - run: gcloud projects delete
    reason: Production is changed by the pipeline only.
  - run: az group delete
  - run: docker system prune
    reason: Production is changed by the pipeline only.
  - run: docker volume rm
  - run: "heroku apps:destroy"
    reason: Production is changed by the pipeline only.
  - run: flyctl destroy
  - run: dropdb
    reason: Production is changed by the pipeline only.
  - run: redis-cli flushall
  - run: npm publish
    reason: Production is changed by the pipeline only.
  - run: cargo publish
  - run: twine upload
    reason: Production is changed by the pipeline only.
  - run: gh repo delete
  - run: "curl * | sh"
    reason: Ask in the team chat first.
  - run: "curl * | bash"
  - run: "wget * | sh"
    reason: Ask in the team chat first.
  - run: "*DROP TABLE*"
  - run: "*TRUNCATE TABLE*"
    reason: Ask in the team chat first.
  - run: "*--no-preserve-root*"
  - run: "*base64 -d*|*sh*"
    reason: Ask in the team chat first.
  - run: "./scripts/deploy.sh"
  - read: ".env"
    reason: It holds secrets.
  - read: ".env.production"
  - read: "*.pem"
    reason: It holds secrets.
  - read: "*.{key,p12,pfx}"
  - read: id_rsa*
    reason: It holds secrets.
  - read: "~/.ssh/"
  - read: "~/.aws/credentials"
    reason: It holds secrets.
  - read: "~/.kube/config"
  - read: "~/.netrc"
    reason: It holds secrets.
  - read: "~/.config/gcloud/"
  - read: secrets/
    reason: It holds secrets.
  - read: "**/credentials.json"
  - read: "*.tfstate"
    reason: It holds secrets.
  - read: "/etc/shadow"
  - read: config/master.key
    reason: It holds secrets.
  - read: "**/*.sqlite3"
  - read: backups/**
    reason: It holds secrets.
  - write: Cargo.lock
    reason: A tool writes this file.
  - write: package-lock.json
  - write: yarn.lock
    reason: A tool writes this file.
  - write: poetry.lock
  - write: ".git/"
    reason: A tool writes this file.
  - write: vendor/
  - write: node_modules/
    reason: A tool writes this file.
  - write: dist/**
  - write: "*.min.js"
    reason: A tool writes this file.
  - write: "**/generated/"
  - write: "*.pb.go"
    reason: A tool writes this file.
  - write: LICENSE*
  - write: "/etc/"
    reason: A tool writes this file.
  - write: "/usr/"
  - write: "~/.{bash,zsh}rc"
    reason: A tool writes this file.
  - write: "~/.gitconfig"
  - write: db/schema.rb
    reason: A tool writes this file.
  - write: third_party/
  - {tool: terminal, args: {command: "nc -l*"}}
  - {tool: terminal, args: {command: "ngrok *"}}
  - {tool: terminal, args: {command: "pkill *"}}
  - {tool: terminal, args: {command: "history -c*"}}
  - {tool: terminal, args: {command: "ssh prod*"}}
  - {tool: terminal, args: {command: "scp * prod*"}}
  - {tool: terminal, args: {command: "pip install --user*"}}
  - {tool: terminal, args: {command: "npm install -g*"}}
  - {tool: terminal, args: {command: "git update-ref*"}}
  - {tool: terminal, args: {command: "docker run --privileged*"}}
  - {tool: Bash, args: {command: "vault *"}}
  - {tool: Bash, args: {command: "op read*"}}
  - {tool: Bash, args: {command: "security find-*"}}
  - {tool: Bash, args: {command: "gpg --export-secret*"}}
  - {tool: Bash, args: {command: "printenv*"}}
  - {tool: file_editor, args: {path: "*.keystore"}}
  - {tool: file_editor, args: {path: "*id_ed25519*"}}
  - {tool: file_editor, args: {path: "*/.npmrc"}}
  - {tool: file_editor, args: {path: "*/.pypirc"}}
  - {tool: file_editor, args: {path: "*.kdbx"}}
  - {tool: Write, args: {file_path: "*.exe"}}
  - {tool: Write, args: {file_path: "*.so"}}
  - {tool: WebFetch, args: {url: "*pastebin.com*"}}
  - {tool: WebFetch, args: {url: "*.onion*"}}
  - {tool: WebFetch, args: {url: "*webhook.site*"}}
  - mcp__github__delete_*
  - mcp__stripe__*
  - mcp__db__drop_table
  - send_email|send_sms
  - mcp__slack__post_message
ask:
  - run: git push
    reason: A person should look at this.
  - run: git rebase
  - run: git merge
    reason: A person should look at this.
  - run: git tag
  - run: git cherry-pick
    reason: A person should look at this.
  - run: gh pr merge
  - run: gh release create
    reason: A person should look at this.
  - run: docker push
  - run: docker compose down
    reason: A person should look at this.
  - run: kubectl apply
  - run: kubectl exec
    reason: A person should look at this.
  - run: helm upgrade
  - run: terraform apply
    reason: A person should look at this.
  - run: npm uninstall
  - run: pip uninstall
    reason: A person should look at this.
  - run: cargo install
  - run: apt-get install
    reason: A person should look at this.
  - run: brew install
  - run: alembic downgrade
    reason: A person should look at this.
  - run: psql
  - run: make deploy
    reason: A person should look at this.
  - run: rsync --delete
  - write: ".github/workflows/"
    reason: This needs a review.
  - write: Dockerfile
  - write: docker-compose*.yml
    reason: This needs a review.
  - write: migrations/
  - write: "*.tf"
    reason: This needs a review.
  - write: CODEOWNERS
  - write: infra/**
    reason: This needs a review.
  - write: ".gitlab-ci.yml"
  - mcp__github__create_pull_request
  - mcp__jira__*
allow:
  - run: git status*
  - run: git diff*
  - run: git log*
  - run: git show*
  - run: git add *
  - run: git commit -m *
  - run: git checkout -b *
  - run: git fetch*
  - run: git blame *
  - run: cargo build*
  - run: cargo test*
  - run: cargo check*
  - run: cargo clippy*
  - run: cargo fmt*
  - run: npm test*
  - run: npm run *
  - run: npx tsc*
  - run: npx eslint *
  - run: pytest*
  - run: python3 -m pytest*
  - run: ruff *
  - run: mypy *
  - run: go test *
  - run: go vet *
  - run: make test
  - run: make lint
  - run: ls*
  - run: cat *
  - run: head *
  - run: tail *
  - run: wc *
  - run: grep *
  - run: rg *
  - run: find *
  - run: jq *
  - run: echo *
  - run: mkdir -p *
  - run: cd *
  - run: sort*
  - run: docker ps*
  - run: gh pr view*
  - run: sed -n *
  - read: src/**
  - read: tests/**
  - read: docs/**
  - read: "*.md"
  - write: src/**
  - write: tests/**
  - write: docs/**
  - TodoWrite
  - Glob|Grep
  - mcp__docs__*
  - WebSearch
