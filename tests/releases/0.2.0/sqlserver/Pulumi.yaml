name: shop
runtime: python
stackConfigDir: stacks
