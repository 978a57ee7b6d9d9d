# One pull request a month for each kind of pin. `ci` tests it; nothing is merged by itself.
version: 2
updates:
  - package-ecosystem: github-actions
    directory: /
    schedule: {interval: monthly}
    cooldown: {default-days: 7}
    groups: {actions: {patterns: ["*"]}}
  - package-ecosystem: pip
    directory: /
    schedule: {interval: monthly}
    cooldown: {default-days: 7}
    groups: {python: {patterns: ["*"]}}
  - package-ecosystem: npm
    directory: /
    schedule: {interval: monthly}
    cooldown: {default-days: 7}
    groups: {catalogue-checks: {patterns: ["*"]}}
