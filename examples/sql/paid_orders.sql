create view marts.paid_orders as
select o.id, o.net + o.tax as total, md5(c.email) as customer
from shop.orders o
join shop.customers c on c.id = o.customer_id
where o.status = 'paid';
